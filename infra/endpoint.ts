import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, HttpMethod, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { type Alias, FunctionUrlAuthType } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { acknowledge, retainedLogGroup } from './function.ts';

// The path is not logged, because it is the secret token.
const ACCESS_LOG = {
  requestId: '$context.requestId',
  time: '$context.requestTime',
  sourceIp: '$context.identity.sourceIp',
  status: '$context.status',
  latency: '$context.responseLatency',
  error: '$context.integrationErrorMessage',
};

interface EndpointProps {
  readonly kind: 'function-url' | 'http-api';
  /** Requests a second. Applies only to an HTTP API. */
  readonly rateLimit: number;
  readonly logRetention: RetentionDays;
}

/** A public HTTPS endpoint for the alias. EKS can present no credentials, so the function checks the path. */
export class Endpoint extends Construct {
  /** Ends in a slash, for the token to follow. */
  readonly baseUrl: string;
  /** Set only for an HTTP API. */
  readonly accessLogs?: ILogGroup;

  constructor(scope: Construct, id: string, alias: Alias, { kind, rateLimit, logRetention }: EndpointProps) {
    super(scope, id);
    if (kind === 'function-url') {
      this.baseUrl = alias.addFunctionUrl({ authType: FunctionUrlAuthType.NONE }).url;
      return;
    }
    const api = new HttpApi(this, 'Api', { apiName: 'vpa-webhook', createDefaultStage: false });
    api.addRoutes({
      path: '/{token}',
      methods: [HttpMethod.POST],
      integration: new HttpLambdaIntegration('Admission', alias),
    });
    this.accessLogs = retainedLogGroup(this, 'AccessLogs', logRetention);
    api.addStage('Stage', {
      stageName: '$default',
      autoDeploy: true,
      // Without a throttle, this API could use up the request quota that all the account's APIs share.
      throttle: { rateLimit, burstLimit: rateLimit },
      accessLogSettings: {
        destination: new LogGroupLogDestination(this.accessLogs),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
    acknowledge(
      api,
      'APIG4',
      'The API server of EKS can present no credentials. The function checks a token in the path.',
    );
    this.baseUrl = `${api.apiEndpoint}/`;
  }
}
