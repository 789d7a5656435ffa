import { App } from 'aws-cdk-lib';
import { EXAMPLE_CLUSTER } from './example.ts';
import { createStack } from './stack.ts';

const app = new App({ outdir: 'cdk.out' });
const { templateFile } = createStack(app, { cluster: 'example', updaterNamespace: 'vpa' }, EXAMPLE_CLUSTER);
app.synth();
process.stdout.write(`Wrote cdk.out/${templateFile}\n`);
