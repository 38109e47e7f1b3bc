// Names and finds target groups, which are AWS's pools.
import type { DescribeTargetGroupsInput, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { digest } from '../../model/mark.ts';
import { allPages, PAGE_SIZE, type Api } from './api.ts';
import { refusal, unless } from './errors.ts';
import type { Indexed } from './mark-index.ts';
import { markIn, POOL_TAG, readTags } from './tags.ts';

/** Cluster API's AWS provider knows its target groups by these. */
const PREFIXES = { api: 'apiserver-target-', additional: 'additional-listener-' };
const API_PORT = 6443;
const MAX_NAME_LENGTH = 32;
export const POOL_NAME = /^tcp-(\d+)$/;

export interface TaggedGroup {
  arn: string;
  group: TargetGroup;
  mark: string | undefined;
  /** Our name for it. */
  pool: string | undefined;
}

export function portOf(pool: string): number {
  const port = POOL_NAME.exec(pool)?.[1];
  if (!port) throw refusal(`A pool on AWS must be named tcp-<port>, not ${pool}`);
  return Number(port);
}

/** Always the same, so that a create whose reply was lost finds what it made. A group cannot change its VPC. */
export function targetGroupName(mark: string, vpcId: string, pool: string): string {
  const prefix = portOf(pool) === API_PORT ? PREFIXES.api : PREFIXES.additional;
  return prefix + digest([mark, vpcId, pool], MAX_NAME_LENGTH - prefix.length);
}

function describe(api: Api, which: DescribeTargetGroupsInput): Promise<TargetGroup[]> {
  return allPages(
    (Marker) => api('describeTargetGroups', { ...which, Marker }),
    (page) => page.TargetGroups,
  );
}

async function withTags(api: Api, groups: TargetGroup[]): Promise<TaggedGroup[]> {
  const tagsByArn = await readTags(
    api,
    groups.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []),
  );
  return groups.flatMap((group) => {
    const arn = group.TargetGroupArn ?? '';
    const tags = tagsByArn.get(arn);
    return tags ? [{ arn, group, mark: markIn(tags), pool: tags[POOL_TAG] }] : [];
  });
}

export async function findTargetGroups(api: Api, which: DescribeTargetGroupsInput): Promise<TaggedGroup[]> {
  return withTags(api, (await unless(describe(api, which), 'TargetGroupNotFound')) ?? []);
}

/** Those of the region that could be ours. */
export async function listTargetGroups(api: Api): Promise<Indexed[]> {
  const all = await describe(api, { PageSize: PAGE_SIZE });
  const named = all.filter(({ TargetGroupName }) =>
    Object.values(PREFIXES).some((prefix) => TargetGroupName?.startsWith(prefix)),
  );
  return (await withTags(api, named)).map(({ arn, mark }) => ({ arn, mark }));
}
