// Places findings in the files, and drops those that rest on a value that could not be rendered.
import { keyText } from '../model/object.ts';
import { printable } from '../model/text.ts';
import type { Finding } from '../rules/finding.ts';
import { Locator, stepsOf, type FileLocation, type Origin } from './manifest/locate.ts';
import type { Manifest } from './manifest/manifest.ts';
import { nearestPart, UNKNOWN, type Traced } from './traced.ts';

type Placed = Finding & FileLocation;

export class FindingPlacer {
  readonly #locator = new Locator();
  /** Overlays that share a base would each repeat its faults. */
  readonly #reported = new Set<string>();

  /** The findings on an object's own fields, in the order of their lines. */
  place(findings: readonly Finding[], manifest: Manifest): Placed[] {
    const { traced } = manifest;
    const placed = traced
      ? findings.flatMap((finding) => this.#placeBuilt(finding, traced, manifest))
      : findings.map((finding) => ({ ...finding, ...this.#locator.location(manifest, finding.field) }));
    return placed.sort((a, b) => a.line - b.line);
  }

  /** Returns nothing if this very finding was already reported for another build of the object. */
  placeAt(finding: Finding, origin: Origin, { resource }: Manifest): Placed[] {
    const placed = { ...finding, ...this.#locator.location(origin, '') };
    const id = keyText(resource) + JSON.stringify(placed);
    return this.#reported.size < this.#reported.add(id).size ? [placed] : [];
  }

  #placeBuilt(finding: Finding, traced: Traced, manifest: Manifest): Placed[] {
    const found = nearestPart(traced, stepsOf(finding.field));
    const { writer } = found;
    const external = manifest.rendered?.external === true;
    // The rules know which unknown values they read, so one that merely lies below the field does not count.
    if (found.value === UNKNOWN || (external && !(writer && found.exact))) return [];
    // The faults that a Template has without its patches are reported on the Template itself.
    if (!writer) return manifest.role === 'class' ? [] : this.placeAt(finding, found, manifest);
    const caveat = writer.final ? '' : ', unless an external patch changes it';
    const message = `${finding.message} (set by ${printable(writer.text)}${caveat})`;
    return this.placeAt(
      { ...finding, message, severity: writer.final ? finding.severity : 'warning' },
      found,
      manifest,
    );
  }
}
