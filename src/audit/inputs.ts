// What a command reads, from files or from a live cluster, before any rule runs.
import type { Inventory } from '../model/inventory.ts';
import type { Resource } from '../model/read.ts';
import type { AuditResult } from './report.ts';

export interface InputObject {
  resource: Resource;
  /** Absent for an object of a live cluster. */
  file?: string;
  /** The file or kustomization that is applied to create it. */
  unit?: string;
}

export interface InputSet<T extends InputObject = InputObject> {
  inventory: Inventory;
  /** While an object is being yielded, `inventory` holds its context, which differs from overlay to overlay. */
  objects: () => Iterable<T>;
}

export interface Inputs<T extends InputObject = InputObject> extends Omit<AuditResult, 'objects'> {
  /** In a change, each object is as `kubectl apply` would leave it. */
  current: InputSet<T>;
  /** The old side of a change. */
  old?: InputSet<T>;
}

export type ReportProgress = (verb: string, count: number) => void;
