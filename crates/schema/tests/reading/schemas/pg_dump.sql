--
-- PostgreSQL database dump
--
\restrict abc
SET lock_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);

CREATE TYPE public.status AS ENUM ('open', 'paid');

CREATE FUNCTION public.tidy() RETURNS void LANGUAGE plpgsql AS $$ BEGIN DROP TABLE public.orders; END $$;

CREATE TABLE public.orders (
    id integer NOT NULL,
    amount integer DEFAULT 0,
    status public.status,
    card text,
    CONSTRAINT positive CHECK ((amount > 0))
);

CREATE TABLE public.coupons (code character varying(9));

CREATE VIEW public.recent AS SELECT id FROM public.orders;

ALTER TABLE ONLY public.orders REPLICA IDENTITY FULL;
ALTER TABLE ONLY public.orders ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
CREATE PUBLICATION feed WITH (publish = 'insert, update, delete, truncate');
ALTER PUBLICATION feed ADD TABLE ONLY public.orders;
GRANT SELECT ON TABLE public.orders TO loader;
