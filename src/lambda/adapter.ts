import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { type AppOptions, createApp, JSON_HEADERS } from '../http/app.ts';

export type UrlHandler = (event: APIGatewayProxyEventV2) => Promise<APIGatewayProxyStructuredResultV2>;

/**
 * Serves the app from events in payload format 2.0, which a Function URL and an HTTP API both send.
 *
 * Hono's own adapter builds a real Request and Response, and loading Node's fetch for them is a fifth of a cold
 * start. Hono reads only the four members below, and passes on whatever a handler returns.
 */
export function urlHandler(options: Omit<AppOptions, 'respond' | 'receivedAt'>): UrlHandler {
  const app = createApp({
    ...options,
    respond: (statusCode, body) =>
      ({ statusCode, headers: JSON_HEADERS, body, isBase64Encoded: false }) as unknown as Response,
    receivedAt: ({ env }) => (env as APIGatewayProxyEventV2).requestContext?.timeEpoch,
  });
  return async (event) => {
    const { rawPath = '/', rawQueryString = '', requestContext, isBase64Encoded } = event;
    const [body, encoding] = [event.body ?? '', isBase64Encoded ? 'base64' : 'utf8'] as const;
    const headers = new Map(Object.entries(event.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]));
    headers.set('content-length', String(Buffer.byteLength(body, encoding)));
    const request = {
      method: requestContext?.http?.method === 'POST' ? 'POST' : 'GET',
      url: `https://lambda${rawPath}?${rawQueryString}`,
      headers,
      text: async () => (isBase64Encoded ? Buffer.from(body, encoding).toString() : body),
    };
    return (await app.fetch(request as unknown as Request, event)) as unknown as APIGatewayProxyStructuredResultV2;
  };
}
