/** Calls the controls of the simulator at `simulatorUrl`, and rejects when one is refused. */
export function simulatorControls(simulatorUrl) {
  return async (method, path, body) => {
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(simulatorUrl + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  };
}
