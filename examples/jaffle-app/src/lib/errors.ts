export function withErrors<Context>(handler: (request: Request, context: Context) => Promise<Response>) {
  return async (request: Request, context: Context) => {
    try {
      return await handler(request, context);
    } catch (error) {
      console.error(error);
      return Response.json({ error: "The query failed." }, { status: 500 });
    }
  };
}
