"use client";

import { Table } from "@/components";
import { useRows } from "@/hooks/use-rows";
import { api } from "@/lib/api";
import { ItemActions } from "./_parts/item-actions";

export default function Menu() {
  const { rows, reload } = useRows("/menu");
  async function save(form: FormData) {
    await api.post("/menu", Object.fromEntries(form));
    await reload();
  }
  return (
    <main>
      <button onClick={() => api.post("/menu/import").then(() => reload())}>Import the depot's products</button>
      <Table rows={rows} actions={(row) => <ItemActions sku={String(row.SKU)} onDone={() => reload()} />} />
      <form action={save}>
        {["sku", "title", "category", "price"].map((name) => (
          <input key={name} name={name} placeholder={name} />
        ))}
        <button>Save</button>
      </form>
    </main>
  );
}
