declare module 'proxy-from-env' {
  /** The proxy that HTTPS_PROXY and NO_PROXY choose for a URL, or the empty string. */
  export function getProxyForUrl(url: string): string;
}
