"use client";

import { useParams } from "next/navigation";
import { Table } from "@/components";
import { useRows } from "@/hooks/use-rows";

export default function Customer() {
  const { id } = useParams<{ id: string }>();
  return <Table rows={useRows(`/customers/${id}`).rows} />;
}
