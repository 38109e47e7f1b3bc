import { join } from 'node:path';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { Daemon } from '../../src/sandbox/daemon.ts';
import { freePort, LOOPBACK } from '../../src/sandbox/ports.ts';
import { scratchFolder } from '../support/scratch.js';
import { tool } from '../support/tools.js';

export const REGION = 'us-east-1';
const NO_FILE = join(scratchFolder(), 'absent');

/** The environment under which the AWS SDK uses dummy credentials and talks to `url` alone. */
export function awsEnvironment(url) {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: 'dummy-key-id',
    AWS_SECRET_ACCESS_KEY: 'dummy-secret',
    AWS_SESSION_TOKEN: 'dummy-session-token',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: NO_FILE,
    AWS_SHARED_CREDENTIALS_FILE: NO_FILE,
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

/** Puts that environment in place of this process's own AWS and proxy settings. */
export function useEnvironment(env) {
  for (const name of Object.keys(process.env)) if (/^AWS_|_proxy$/i.test(name)) delete process.env[name];
  Object.assign(process.env, env);
}

/**
 * Starts moto, an emulator of AWS, until `t` ends. It has a VPC with a subnet in each of three zones.
 * `env` is for the code under test; `elb` is an SDK client for looking and for playing somebody else.
 */
export async function startMoto(t) {
  const [program, port, home] = [await tool('moto_server'), await freePort(), scratchFolder()];
  const url = `http://${LOOPBACK}:${port}`;
  const daemon = new Daemon({
    name: 'moto',
    program,
    args: ['-H', LOOPBACK, '-p', String(port)],
    env: { HOME: home, AWS_EC2_METADATA_DISABLED: 'true', MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' },
    logFile: join(home, 'moto.log'),
    probe: async () => (await fetch(`${url}/moto-api/`)).ok,
  });
  t.teardown(() => daemon.stop());
  await daemon.start();

  /** Calls EC2, and gives the text of the reply's first `element`. Moto reads service and region from the signature's scope. */
  async function ec2(Action, fields, element) {
    const response = await fetch(url, {
      method: 'POST',
      headers: { authorization: `AWS4-HMAC-SHA256 Credential=dummy/20260101/${REGION}/ec2/aws4_request, Signature=0` },
      body: new URLSearchParams({ Action, Version: '2016-11-15', ...fields }),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${Action}: ${text}`);
    return new RegExp(`<${element}>([^<]*)<`).exec(text)?.[1];
  }

  const VpcId = await ec2('CreateVpc', { CidrBlock: '10.0.0.0/16' }, 'vpcId');
  const zones = ['a', 'b', 'c'].map((letter) => REGION + letter);
  const subnetIds = [];
  for (const [n, AvailabilityZone] of zones.entries()) {
    subnetIds.push(await ec2('CreateSubnet', { VpcId, AvailabilityZone, CidrBlock: `10.0.${n}.0/24` }, 'subnetId'));
  }
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
  return {
    url,
    region: REGION,
    env: awsEnvironment(url),
    vpcId: VpcId,
    zones,
    subnetIds,
    elb: new ElasticLoadBalancingV2({ endpoint: url, region: REGION, credentials }),
    /** Gives the new instance's id. */
    runInstance: (SubnetId = subnetIds[0]) =>
      ec2('RunInstances', { SubnetId, ImageId: 'ami-12345678', MinCount: 1, MaxCount: 1 }, 'instanceId'),
    stopInstance: (id) => ec2('StopInstances', { 'InstanceId.1': id }, 'instanceId'),
    createSecurityGroup: (GroupName) =>
      ec2('CreateSecurityGroup', { VpcId, GroupName, GroupDescription: GroupName }, 'groupId'),
  };
}
