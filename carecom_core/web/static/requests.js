const UNREACHABLE = "the server does not answer; nothing was saved";

/**
 * A GET, or with a body a POST. What the server has to say of a failure is thrown.
 * @param {string | URL} address
 * @param {unknown} [body]
 */
export async function ask(address, body) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const reply = await fetch(address, body === undefined ? {} : post).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (reply.ok) return reply;
  const said = await reply.json().catch(() => ({}));
  throw new Error(said.error ?? `the server failed (${reply.status}); its log says why`);
}

/** @param {string | URL} address @param {unknown} [body] */
export async function askJson(address, body) {
  return (await ask(address, body)).json();
}

/** One of our routes, wherever the host is mounted. @param {string} path */
export function route(path) {
  return new URL(`../${path}`, import.meta.url).href;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
