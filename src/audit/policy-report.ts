import { hash } from 'node:crypto';
import { keyText, type Metadata } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import { findRule } from '../rules/catalogue.ts';
import { CUSTOM_FAMILY } from '../rules/custom/rule.ts';
import type { Finding } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import { expiryOf } from './exceptions.ts';
import { resultOf } from './report.ts';

export interface ReportKind {
  group: string;
  kind: string;
  plural: string;
}

/** The two APIs differ in their names only. */
export interface ReportApi {
  namespaced: ReportKind;
  clusterScoped: ReportKind;
}

export const OPEN_REPORTS: ReportApi = {
  namespaced: { group: 'openreports.io', kind: 'Report', plural: 'reports' },
  clusterScoped: { group: 'openreports.io', kind: 'ClusterReport', plural: 'clusterreports' },
};

export const POLICY_REPORTS: ReportApi = {
  namespaced: { group: 'wgpolicyk8s.io', kind: 'PolicyReport', plural: 'policyreports' },
  clusterScoped: { group: 'wgpolicyk8s.io', kind: 'ClusterPolicyReport', plural: 'clusterpolicyreports' },
};

/** Keeps a report far below etcd's 1.5 MiB. The summary still counts all. */
const MAX_RESULTS = 500;
const MAX_NAME_PREFIX = 100;

const RESULTS = { error: 'fail', warning: 'warn', skipped: 'skip' } as const;

export interface ReportContent {
  scope: { apiVersion: string; kind: string; name: string; namespace?: string; uid?: string };
  summary: Record<'pass' | 'fail' | 'warn' | 'error' | 'skip', number>;
  results: object[];
}

export const shortHash = (text: string): string => hash('sha256', text).slice(0, 16);

export const kindFor = (api: ReportApi, namespace: string): ReportKind =>
  namespace === '' ? api.clusterScoped : api.namespaced;

/** A readable name that is valid whatever the object is called. `salt` distinguishes objects that share a key. */
export function reportName(resource: Pick<Resource, 'kind' | 'namespace' | 'name'>, salt = ''): string {
  const prefix = `${resource.kind}-${resource.name}`.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return `${prefix.slice(0, MAX_NAME_PREFIX).replace(/-$/, '')}-${shortHash(keyText(resource) + salt).slice(0, 8)}`;
}

/** It has no timestamps, so that equal findings give equal content. */
export function reportContent(resource: Resource, findings: readonly Finding[], policy: Policy): ReportContent {
  const { apiVersion, kind, namespace, name, uid } = resource;
  const summary = { pass: 0, fail: 0, warn: 0, error: 0, skip: 0 };
  for (const finding of findings) summary[RESULTS[resultOf(finding)]]++;
  const results = findings.slice(0, MAX_RESULTS).map((finding) => {
    const { rule, severity, field, message, fix, skipped } = finding;
    const exceptionExpires = expiryOf(finding, policy);
    const resultID = shortHash([keyText(resource), rule, field, message].join('\n'));
    return {
      source: 'lbwarden',
      policy: rule,
      rule,
      category: findRule(rule)?.family ?? CUSTOM_FAMILY,
      result: RESULTS[resultOf(finding)],
      severity: severity === 'error' ? 'high' : 'medium',
      scored: true,
      message: `${field}: ${message}; ${fix}`,
      properties: {
        resultID,
        field,
        fix,
        ...(skipped && { exception: skipped.reason }),
        ...(exceptionExpires && { exceptionExpires }),
      },
    };
  });
  return { scope: { apiVersion, kind, name, ...(namespace && { namespace }), ...(uid && { uid }) }, summary, results };
}

export function reportObject(
  head: { apiVersion: string; kind: string; metadata: Metadata },
  content: ReportContent,
  time: number,
): object {
  const timestamp = { seconds: Math.floor(time / 1000), nanos: 0 };
  return { ...head, ...content, results: content.results.map((result) => ({ ...result, timestamp })) };
}
