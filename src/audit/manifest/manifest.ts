import type { KubeObject } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';
import type { Traced } from '../traced.ts';
import type { Origin } from './locate.ts';

/** An operation of a ClusterClass patch that Cluster API cannot apply. */
export interface FailedPatch {
  at: Origin;
  /** The operation's path in the ClusterClass. */
  field: string;
  message: string;
}

/** An object of a kind that we read, as it is written in a file or as it is built from several. */
export interface Manifest extends Origin {
  resource: Resource;
  file: string;
  /** The path of the file or kustomization that is applied to create it. Objects of one unit belong together. */
  unit: string;
  /** Kept only for a change: a fleet's raw objects take several times the memory of its resources. */
  object?: KubeObject;
  /** Set if kustomize or a ClusterClass has built it. */
  traced?: Traced;
  /** Set if a ClusterClass has built it. `external` means that an external patch may change any field. */
  rendered?: { external: boolean; failures: FailedPatch[] };
  /** A `context` object is never evaluated. A `class` object is a patched Template, and is nobody's context. */
  role?: 'context' | 'class';
  /** It came from an API server, or is derived from an object that did. */
  exported?: boolean;
  /** Its version on the old side of a change. */
  old?: Manifest;
}
