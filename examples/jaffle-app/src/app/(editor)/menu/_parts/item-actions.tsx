import { api } from "@/lib/api";

export function ItemActions({ sku, onDone }: { sku: string; onDone: () => void }) {
  const item = `/menu/${encodeURIComponent(sku)}`;
  return (
    <>
      <button onClick={() => api.put(`${item}/status`, { status: "live" }).then(onDone)}>Publish</button>
      <button onClick={() => api.remove(item).then(onDone)}>Delete</button>
    </>
  );
}
