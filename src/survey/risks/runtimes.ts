import { fixedHeapOf } from '../../kube/heap.ts';
import { rawContainer, restartsToResize } from '../../kube/pod.ts';
import { MEBI, nanosOf, WHOLE } from '../../kube/quantity.ts';
import { controls, keepsLimits, policyFor } from '../../vpa/vpa.ts';
import type { Risk } from '../finding.ts';
import { amountText } from '../sizes.ts';
import { launchOf } from './environment.ts';
import { annotate, type RiskInputs } from './inputs.ts';

const JVM = { code: 'jvm-heap', instead: 'size the heap with -XX:MaxRAMPercentage' } as const;
const OTHER_RUNTIMES = [
  { sets: 'GOMEMLIMIT', code: 'go-heap', instead: 'take GOMEMLIMIT from limits.memory' },
  { sets: '--max', code: 'node-heap', instead: 'remove that option, so that Node.js goes by the limit' },
] as const;

/** Finds memory limits lowered below a fixed heap size. Unlike the webhook's heap guard, this reads ConfigMaps too. */
export function heapRisks({ namespace, written, sized, survey }: RiskInputs): Risk[] {
  return sized.containers.flatMap(({ name, sizes }, index): Risk[] => {
    const [before, limit] = [written.containers[index]?.sizes.memory.limit?.nanos, sizes.memory.limit?.nanos];
    if (!limit || limit >= (before ?? limit + 1n)) return [];
    const launch = launchOf(rawContainer(sized, index), namespace, survey.reader);
    const { option = '', nanos: heap = 0n } = fixedHeapOf(launch) ?? {};
    if (limit > heap) return [];
    const { code, instead } = OTHER_RUNTIMES.find(({ sets }) => option.startsWith(sets)) ?? JVM;
    const configMap = launch.env.findLast((each) => `${each.name}=${each.value}`.includes(option))?.configMap;
    // A runtime needs memory beside its heap.
    const rule = before && before > heap ? 'raise-only' : `min=${(heap * 5n) / 4n / MEBI + 1n}Mi`;
    const message = `the memory limit of container ${name} would be ${amountText(limit, 'memory')}, too little for the heap of ${option}${configMap ? ` from ConfigMap ${configMap}` : ''}, so it may be OOM-killed`;
    return [{ code, message, fix: `${annotate(`memory-limit.${name}`, rule)}, or ${instead}` }];
  });
}

/** Finds CPU that Go cannot use: GOMAXPROCS caps its threads, and is set only when the container starts. */
export function gomaxprocsRisks({ namespace, vpa, written, sized, survey }: RiskInputs): Risk[] {
  return sized.containers.flatMap(({ name, sizes: { cpu } }, index): Risk[] => {
    const [policy, container] = [policyFor(vpa, name), rawContainer(sized, index)];
    if (!controls(policy, 'cpu')) return [];
    const { value, resource } =
      launchOf(container, namespace, survey.reader).env.find((each) => each.name === 'GOMAXPROCS') ?? {};
    const code = 'gomaxprocs-fixed';
    const follows = resource === 'requests.cpu' || (resource === 'limits.cpu' && !!cpu.limit && !keepsLimits(policy));
    if (follows && vpa.mode.startsWith('InPlace') && !restartsToResize(sized, index, 'cpu')) {
      const message = `container ${name} takes GOMAXPROCS from ${resource} only when it starts, so CPU that a resize in place adds goes unused`;
      const fix =
        'remove the variable if it is built with Go 1.25 or later, which follows the limit, or set its resizePolicy for cpu to RestartContainer';
      return [{ code, message, fix }];
    }
    const [request, before] = [nanosOf(cpu.request), nanosOf(written.containers[index]?.sizes.cpu.request)];
    if (!/^[1-9]\d{0,3}$/.test(value ?? '') || request <= before || request <= BigInt(value ?? 0) * WHOLE) return [];
    const message = `container ${name} would request ${amountText(request, 'cpu')} of cpu, and GOMAXPROCS=${value} keeps Go from using it`;
    return [{ code, message, fix: 'remove the variable, or take it from a resourceFieldRef' }];
  });
}
