import type { WantedListener, WantedLoadBalancer } from './wanted.ts';

/** Gives the listener's pool another name. Another listener that wanted a pool of that name is left as it is. */
export function renamePool(wanted: WantedLoadBalancer, listener: WantedListener, name: string): WantedLoadBalancer {
  const own = wanted.pools.find((pool) => pool.name === listener.pool);
  const others = wanted.pools.filter((pool) => pool !== own && pool.name !== name);
  return {
    ...wanted,
    pools: own ? [{ ...own, name }, ...others] : others,
    listeners: wanted.listeners.map((other) => {
      const routes = other.routes.map((route) => (route.pool === listener.pool ? { ...route, pool: name } : route));
      if (other === listener) return { ...other, routes, pool: name };
      return other.pool === name ? { ...other, pool: undefined, foreign: true } : { ...other, routes };
    }),
  };
}
