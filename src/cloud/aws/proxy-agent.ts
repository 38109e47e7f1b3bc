import { Agent } from 'node:https';
import { HttpsProxyAgent } from 'hpagent';
import { getProxyForUrl } from 'proxy-from-env';

/** Follows HTTPS_PROXY and NO_PROXY, which the SDK does not. It decides by host, as the SDK calls STS through it too. */
export class ProxyAgent extends Agent {
  override createConnection(
    ...[options, callback]: Parameters<Agent['createConnection']>
  ): ReturnType<Agent['createConnection']> {
    const proxy = getProxyForUrl(`https://${options.host ?? ''}:${options.port ?? 443}`);
    if (!proxy) return super.createConnection(options, callback);
    return new HttpsProxyAgent({ proxy, keepAlive: true }).createConnection(options, callback);
  }
}
