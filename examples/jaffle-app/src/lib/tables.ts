const RAW = "RAW";
const STORE = `${RAW}.STORE_PUBLIC`;
const DEPOT = `${RAW}.DEPOT_INVENTORY`;

export const ORDERS = `${STORE}.ORDERS`;
export const USERS = `${STORE}.USERS`;
export const PRODUCTS = `${DEPOT}.PRODUCTS`;
export const SHIPMENTS = `${DEPOT}.SHIPMENTS`;
export const CUSTOMER_REVENUE = "ANALYTICS.MARTS.CUSTOMER_REVENUE";
