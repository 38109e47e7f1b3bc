import type { Severity } from './finding.ts';

export interface Rule {
  id: string;
  family: string;
  severity: Severity;
  kinds: readonly string[];
  auditOnly: boolean;
  summary: string;
  reason: string;
  fix: string;
}

export const RULES: readonly Rule[] = [];
