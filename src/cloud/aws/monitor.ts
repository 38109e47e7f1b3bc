import type { ModifyTargetGroupInput, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Monitor } from '../load-balancer.ts';

const TRAFFIC_PORT = 'traffic-port';
const PROTOCOLS = { tcp: 'TCP', http: 'HTTP', https: 'HTTPS' } as const;

export function healthCheckOf(monitor: Monitor): Omit<ModifyTargetGroupInput, 'TargetGroupArn'> {
  return {
    HealthCheckEnabled: true,
    HealthCheckProtocol: PROTOCOLS[monitor.type],
    HealthCheckPort: String(monitor.port ?? TRAFFIC_PORT),
    HealthCheckPath: monitor.path,
    HealthCheckIntervalSeconds: monitor.delay,
    HealthCheckTimeoutSeconds: monitor.timeout,
    UnhealthyThresholdCount: monitor.retries,
    HealthyThresholdCount: monitor.recoveries,
  };
}

export function monitorOf(group: TargetGroup): Monitor {
  const { HealthCheckProtocol: protocol, HealthCheckPort: port = TRAFFIC_PORT } = group;
  const type = protocol === 'HTTP' ? 'http' : protocol === 'HTTPS' ? 'https' : 'tcp';
  return {
    type,
    delay: group.HealthCheckIntervalSeconds ?? 0,
    timeout: group.HealthCheckTimeoutSeconds ?? 0,
    retries: group.UnhealthyThresholdCount ?? 0,
    recoveries: group.HealthyThresholdCount,
    ...(port !== TRAFFIC_PORT && { port: Number(port) }),
    ...(type !== 'tcp' && { path: group.HealthCheckPath ?? '/' }),
  };
}
