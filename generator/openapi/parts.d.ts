// The package's main entry also loads a linter and a bundler that fetches references. This part needs neither.
declare module "openapi-typescript/dist/transform/schema-object.mjs" {
  export { transformSchemaObject as default } from "openapi-typescript";
}
