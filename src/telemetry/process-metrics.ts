import { Counter, Gauge, Registry } from 'prom-client';

/** A registry with the standard figures of a process. Unlike the library's default set, these cost nothing at rest. */
export function createRegistry(): Registry {
  const registry = new Registry();
  const registers = [registry];
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'User and system CPU time.',
    registers,
    collect() {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
  new Gauge({
    name: 'process_resident_memory_bytes',
    help: 'Resident memory.',
    registers,
    collect() {
      this.set(process.memoryUsage.rss());
    },
  });
  new Gauge({ name: 'process_start_time_seconds', help: 'When the process started.', registers }).set(
    Math.round(performance.timeOrigin / 1000),
  );
  return registry;
}
