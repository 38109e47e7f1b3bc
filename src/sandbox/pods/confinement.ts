const LOOPBACK_HOSTS = ['127.0.0.1', 'localhost', '[::1]'];
const IBM_URLS = ['LBWARDEN_IBM_IAM_URL', 'LBWARDEN_IBM_VPC_URL', 'LBWARDEN_IBM_RESOURCE_MANAGER_URL'];
/** Settings that send traffic to a host without naming it as a URL. */
const DETOURS = /^((https?|all)_proxy|AWS_CONTAINER_.*|AWS_IGNORE_CONFIGURED_ENDPOINT_URLS)$/i;

/** Throws unless every address that a container is given, or would fall back on, is on this machine. */
export function assertConfined(args: readonly string[], env: Readonly<Record<string, string>>): void {
  const refuse = (reason: string): never => {
    throw new Error(`the sandbox stays on loopback, but ${reason}`);
  };
  for (const text of [...args, ...Object.values(env)]) {
    const url = /https?:\/\/.*/i.exec(text)?.[0];
    const host = url && (URL.parse(url)?.hostname ?? url);
    if (host && !LOOPBACK_HOSTS.includes(host)) refuse(`the chart's values name ${host}`);
  }
  const detour = Object.keys(env).find((name) => DETOURS.test(name));
  if (detour) refuse(`the chart's values set ${detour}`);
  if (args[0] !== 'agent') return;

  const missing = IBM_URLS.find((name) => !env[name]?.startsWith('http'));
  if (missing) refuse(`the agent has no ${missing}; upgrade with --reuse-values`);
  if ((args.includes('--aws') || 'LBWARDEN_AWS' in env) && !env.AWS_ENDPOINT_URL?.startsWith('http')) {
    refuse('AWS is on and agent.extraEnv sets no AWS_ENDPOINT_URL');
  }
}
