"use client";

import { useEffect, useState } from "react";
import { Table } from "./table";

export default function Revenue({ period }: { period: string }) {
  const [rows, setRows] = useState([]);
  useEffect(() => {
    fetch(`/api/revenue?period=${period}`)
      .then((response) => response.json())
      .then(setRows);
  }, [period]);
  return <Table rows={rows} />;
}
