export { mock } from "./mock.js";
export { type ServeMockOptions, serveMock } from "./serve.js";
export type {
  Mock,
  MockCall,
  MockCalls,
  MockContext,
  MockEnding,
  MockHandler,
  MockHandlers,
  MockServer,
} from "./types.js";
