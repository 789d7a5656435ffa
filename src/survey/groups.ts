export { addTo, groupsOf } from '../kube/groups.ts';
