"use client";

import { useParams } from "next/navigation";
import { Table } from "@/components";
import { useRows } from "@/hooks/use-rows";

export default function TablePreview() {
  const { table } = useParams<{ table: string }>();
  return <Table rows={useRows(`/tables/${table}`).rows} />;
}
