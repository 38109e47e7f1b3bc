// The parts of IBM's replies that we read. Real replies hold more, and gain fields and values at any time.
import type { Monitor, Protocol } from '../load-balancer.ts';

export interface Named {
  id: string;
  name: string;
}

export interface WireLoadBalancer extends Named {
  hostname: string;
  is_public: boolean;
  provisioning_status: string;
  profile: { family: string };
  subnets: Named[];
  security_groups?: Named[];
  pools?: Named[];
  public_ips?: { address: string }[];
  private_ips?: { address: string }[];
}

export interface WirePool extends Named {
  algorithm: string;
  protocol: Protocol;
  proxy_protocol?: string;
  health_monitor: {
    type: Monitor['type'];
    delay: number;
    timeout: number;
    max_retries: number;
    port?: number | null;
    url_path?: string;
  };
  instance_group?: Named;
  members?: unknown[];
}

export interface WireMember {
  id: string;
  port: number;
  health: string;
  target: { address?: string; id?: string };
  weight?: number;
}

export interface WireListener {
  id: string;
  port: number;
  protocol: Protocol;
  default_pool?: Named;
  idle_connection_timeout?: number;
  policies?: unknown[];
}

export interface WirePolicy {
  id: string;
  action: string;
  priority: number;
  target?: Partial<Named>;
}

export interface WirePolicyRule {
  type: string;
  condition: string;
  value: string;
}

export interface WireGroupRule {
  id: string;
  direction: 'inbound' | 'outbound';
  protocol: string;
  port_min?: number;
  port_max?: number;
  remote: { cidr_block?: string; address?: string; id?: string };
}

export interface WireGroup extends Named {
  rules: WireGroupRule[];
  targets: { id: string; resource_type?: string }[];
}

export interface WireSubnet extends Named {
  vpc: Named;
  zone: { name: string };
  ipv4_cidr_block: string;
}
