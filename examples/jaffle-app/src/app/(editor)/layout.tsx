"use client";

import Link from "next/link";
import type { ReactNode } from "react";
import { useRows } from "@/hooks/use-rows";

export default function EditorLayout({ children }: { children: ReactNode }) {
  const { rows } = useRows("/tables");
  return (
    <>
      <aside>
        {rows.map(({ TABLE_NAME }) => (
          <Link key={TABLE_NAME} href={`/tables/${TABLE_NAME}`}>
            {TABLE_NAME}
          </Link>
        ))}
      </aside>
      {children}
    </>
  );
}
