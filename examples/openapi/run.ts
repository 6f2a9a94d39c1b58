// Code that uses an HTTP API, tried against mocks of it. In this folder:
//   npx toolnexus-gen library.yaml && npx tsx run.ts
import { HttpError } from "toolnexus-gen";
import { mock, serveMock } from "toolnexus-gen/testing";
import { contract, createLibraryClient, type LibraryClient } from "./generated/library.js";

async function borrow(library: LibraryClient, isbn: string): Promise<string> {
  try {
    const book = await library.getBook({ isbn });
    if (!book.data.available) return `${book.data.title} is out.`;
    const loan = await library.borrow({ body: { isbn } });
    return `${book.data.title} is due on ${loan.data.due}.`;
  } catch (error) {
    if (error instanceof HttpError && error.status === 404) return "There is no such book.";
    throw error;
  }
}

// In process. `borrow` has no handler, so it answers with a sample.
const library = mock(contract, { getBook: () => ({ title: "Emma", available: true }) });
console.log(await borrow(library, "9780000000002"));
console.log(library.$calls.map((call) => call.method).join(", "));

// On a port, behind the real client.
const server = await serveMock(contract, { getBook: (_, call) => call.fail("Not found", { status: 404 }) });
console.log(await borrow(createLibraryClient({ url: server.url }), "9780000000019"));
await server.close();
