export * from "./table";
export { default as TopCustomers } from "./top-customers";
