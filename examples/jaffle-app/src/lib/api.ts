export type Row = Record<string, string | number>;

async function send(path: string, options?: RequestInit): Promise<Row[]> {
  const response = await fetch(`/api${path}`, { ...options, headers: { "content-type": "application/json" } });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

export const api = {
  get: (path: string) => send(path),
  post: (path: string, body?: unknown) => send(path, { method: "POST", body: JSON.stringify(body) }),
  put: (path: string, body: unknown) => send(path, { method: "PUT", body: JSON.stringify(body) }),
  remove: (path: string) => send(path, { method: "DELETE" }),
};
