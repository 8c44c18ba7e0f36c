"use client";

import { useRows } from "@/hooks/use-rows";
import { Table } from "./table";

export default function TopCustomers() {
  return <Table rows={useRows("/customers/top").rows} />;
}
