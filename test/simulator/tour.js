import { instance, loadBalancer, member, MONITOR, NETWORK, pool } from './session.js';

/** Calls every operation, with every optional field somewhere. Each call has to succeed. */
export function tour({ sim, call, done, make, get }) {
  const visit = (collection, body, patch) => {
    const item = make(collection, body);
    if (patch) done('PATCH', item.path, patch);
    get(collection);
    get(item.path);
    return item;
  };
  const resource_group = { id: 'default' };
  const tcp = {
    direction: 'inbound',
    protocol: 'tcp',
    port_min: 443,
    port_max: 443,
    remote: { cidr_block: '10.0.0.0/8' },
  };
  const group = visit('/security_groups', { vpc: { id: 'sandbox-vpc' }, name: 'a', resource_group, rules: [tcp] });
  const spare = make('/security_groups', { vpc: { crn: group.vpc.crn } });
  const groupRules = [
    { ...tcp, name: 'named', ip_version: 'ipv4', local: { address: '10.0.0.1' }, remote: { href: spare.href } },
    { direction: 'outbound', protocol: 'icmp', type: 8, code: 0, remote: { address: '10.0.0.2' } },
    { direction: 'outbound', protocol: 'number_99' },
  ].map((rule) => visit(`${group.path}/rules`, rule));

  const dns = { instance: { crn: 'crn:dns' }, zone: { id: 'zone' } };
  const lb = visit(
    '/load_balancers',
    loadBalancer('alb', {
      ...{ dns, resource_group, logging: { datapath: { active: true } }, route_mode: false, is_private_path: false },
      security_groups: [{ id: group.id }],
      pools: [pool('api', { members: [member('10.0.0.1')], proxy_protocol: 'v1' })],
      listeners: [{ protocol: 'tcp', port: 6443, default_pool: { name: 'api' }, idle_connection_timeout: 600 }],
    }),
    { name: 'renamed', dns: { zone: { id: 'other' } }, logging: { datapath: { active: false } } },
  );
  done(
    'PATCH',
    lb.path,
    { subnets: [{ id: 'sandbox-subnet-2' }], dns: null },
    { 'If-Match': call('GET', lb.path).headers.etag },
  );
  done('PUT', `${spare.path}/targets/${lb.id}`);
  get(spare.path);
  done('DELETE', `${spare.path}/targets/${lb.id}`);

  const health_monitor = { ...MONITOR, type: 'http', port: 80, url_path: '/readyz' };
  const web = visit(
    `${lb.path}/pools`,
    pool('web', {
      ...{ health_monitor, protocol: 'http', algorithm: 'weighted_round_robin' },
      session_persistence: { type: 'app_cookie', cookie_name: 'a' },
      failsafe_policy: { action: 'forward', target: { id: lb.pools[0].id } },
    }),
    {
      health_monitor: { ...MONITOR, port: null, url_path: null },
      session_persistence: { cookie_name: 'b' },
      failsafe_policy: { action: 'fail', target: null },
    },
  );
  done('PUT', `${web.path}/members`, { members: [member('10.0.0.2')] });
  const weighted = visit(`${web.path}/members`, { ...member('10.0.0.3'), weight: 10 }, { weight: 0, port: 81 });

  const secure = make(`${lb.path}/listeners`, { protocol: 'https', port: 443, certificate_instance: { crn: 'crn:c' } });
  const redirect = { http_status_code: 301, listener: { id: secure.id }, uri: '/' };
  const header = { type: 'header', field: 'x', condition: 'equals', value: 'y' };
  const plain = visit(
    `${lb.path}/listeners`,
    {
      ...{ protocol: 'http', port: 80, connection_limit: 10, accept_proxy_protocol: true, https_redirect: redirect },
      default_pool: { href: web.href },
      policies: [{ action: 'reject', priority: 1, rules: [header] }],
    },
    { default_pool: null, https_redirect: { http_status_code: 302 } },
  );
  const policies = [
    ['forward_to_pool', { id: web.id }, { href: web.href }],
    ['forward_to_listener', { id: secure.id }, { href: secure.href }],
    ['https_redirect', redirect, { uri: '/new' }],
    ['redirect', { http_status_code: 307, url: 'https://example.com' }, { url: 'https://example.org' }],
  ].map(([action, target, patched], n) =>
    visit(`${plain.path}/policies`, { action, target, priority: n + 2 }, { name: `policy-${n}`, target: patched }),
  );
  const rule = visit(`${policies[0].path}/rules`, header, { value: 'z' });

  const { id } = sim.addInstance({ name: 'node' });
  const nlb = visit(
    '/load_balancers',
    loadBalancer('nlb', { ...NETWORK, pools: [pool('a', { members: [instance(id)] })] }),
  );
  visit(`${nlb.path}/listeners`, { protocol: 'udp', port_min: 1000, port_max: 2000 });
  sim.sealPool(nlb.id, nlb.pools[0].id);
  for (const path of ['/pools', `/pools/${nlb.pools[0].id}/members`]) get(nlb.path + path);
  for (const path of ['/subnets?limit=1', '/subnets/sandbox-subnet-1', '/instances', `/instances/${id}`]) get(path);
  for (const { path } of [rule, policies[0], plain, secure, weighted, web, lb, ...groupRules, group, spare])
    done('DELETE', path);
}
