import type { Change } from '../../cloud/driver.ts';
import type { FirewallRule, ListenerSpec, Member, PoolSettings } from '../../cloud/load-balancer.ts';
import { memberKey } from '../../desired/load-balancer.ts';
import { counted } from '../../model/text.ts';

/** A write to a security group locks nothing and takes no time. Every other one locks the load balancer. */
export function locks({ action }: Change): boolean {
  return action !== 'add-rule' && action !== 'remove-rule' && action !== 'delete-leftover';
}

export function ruleText({ direction, protocol, portMin, portMax, remote }: FirewallRule): string {
  const ports = portMin === portMax ? portMin : `${portMin}-${portMax}`;
  return `${direction} ${protocol} ${ports} ${direction === 'inbound' ? 'from' : 'to'} ${remote}`;
}

function membersText(members: Member[]): string {
  return counted(members.length, 'member');
}

function settingsText({ protocol, algorithm, proxyProtocol, monitor }: PoolSettings): string {
  const { type, port, path, delay, timeout, retries } = monitor;
  const where = [type, port && `port ${port}`, path].filter(Boolean).join(' ');
  const check = `check ${where} every ${delay}s, timeout ${timeout}s, ${retries} retries`;
  return [protocol, algorithm, proxyProtocol && 'PROXY protocol', check].filter(Boolean).join(', ');
}

function listenerText({ port, protocol, pool, idleTimeout }: Omit<ListenerSpec, 'routes'>): string {
  const idle = idleTimeout === undefined ? '' : `, idle timeout ${idleTimeout}s`;
  return `listener ${port}/${protocol} ${pool ? `to pool ${pool}` : 'with no pool'}${idle}`;
}

/** One line for status, Events, logs and `lbwarden plan`. */
export function changeText(change: Change): string {
  switch (change.action) {
    case 'create-load-balancer': {
      const { family, listeners, pools } = change.spec;
      const parts = `${counted(listeners.length, 'listener')} and ${membersText(pools.flatMap((pool) => pool.members))}`;
      return `create ${change.spec.public ? 'public' : 'private'} ${family} load balancer with ${parts}`;
    }
    case 'delete-load-balancer':
      return 'delete load balancer';
    case 'delete-leftover':
      return `delete ${change.leftover.type} ${change.leftover.name}`;
    case 'create-pool':
      return `create pool ${change.pool.name} with ${membersText(change.pool.members)}`;
    case 'update-pool':
      return `set pool ${change.pool} to ${settingsText(change.settings)}`;
    case 'delete-pool':
      return `delete pool ${change.pool}`;
    case 'add-member':
      return `add ${memberKey(change.member)} to pool ${change.pool}`;
    case 'remove-member':
      return `remove ${memberKey(change.member)} from pool ${change.pool}`;
    case 'swap-member':
      return `replace ${memberKey(change.old)} with ${memberKey(change.member)} in pool ${change.pool}`;
    case 'replace-members':
      return `set pool ${change.pool} to ${membersText(change.members)}`;
    case 'create-listener':
      return `create ${listenerText(change.listener)}`;
    case 'update-listener':
      return `set ${listenerText(change.listener)}`;
    case 'delete-listener':
      return `delete listener ${change.port}`;
    case 'add-route':
      return `add route from ${change.route.hostname} on listener ${change.port} to pool ${change.route.pool}`;
    case 'remove-route':
      return `remove route ${change.hostname ?? change.id} from listener ${change.port}`;
    case 'add-rule':
      return `add security group rule ${ruleText(change.rule)}`;
    case 'remove-rule':
      return `remove security group rule ${ruleText(change.rule)}`;
    case 'set-subnets':
      return `set subnets to ${change.subnetIds.join(', ')}`;
    case 'attach-security-group':
      return `add security group ${change.groupId}${change.replaces ? ` in place of ${change.replaces}` : ''}`;
    case 'detach-security-group':
      return `remove security group ${change.groupId}`;
    case 'set-attributes':
      return `set attributes ${Object.keys(change.attributes).join(', ')}`;
    case 'set-tags':
      return `set tags ${Object.keys(change.tags).join(', ')}`;
  }
}
