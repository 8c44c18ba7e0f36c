"use client";

import { useState } from "react";
import { Table } from "@/components";
import { useRows } from "@/hooks/use-rows";

export default function Orders() {
  const [status, setStatus] = useState("");
  const { rows } = useRows(`/orders?${new URLSearchParams({ status })}`);
  return (
    <main>
      <input placeholder="Status" value={status} onChange={(event) => setStatus(event.target.value)} />
      <Table rows={rows} />
    </main>
  );
}
