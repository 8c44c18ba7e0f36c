import useSWR from "swr";
import { api } from "@/lib/api";

export function useRows(path: string) {
  const { data, mutate } = useSWR(path, api.get);
  return { rows: data ?? [], reload: mutate };
}
