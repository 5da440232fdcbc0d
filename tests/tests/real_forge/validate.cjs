// Checks recorded requests and replies against one of GitHub's OpenAPI descriptions.
// usage: node validate.cjs DESCRIPTION EXCHANGES. It prints each fault, and exits with 1 if there is any.
const { readFileSync } = require("node:fs");
const Ajv = require("ajv");
const addFormats = require("ajv-formats");

// OpenAPI 3.0 lets `nullable` stand without a type, and JSON Schema has no such word.
const withNull = (key, value) => {
  if (value?.nullable !== true) return value;
  delete value.nullable;
  return { anyOf: [{ type: "null" }, value] };
};
const description = JSON.parse(readFileSync(process.argv[2], "utf8"), withNull);
const exchanges = JSON.parse(readFileSync(process.argv[3], "utf8"));
const resolve = (item) => (item?.$ref ? item.$ref.split("/").slice(1).reduce((at, key) => at[key], description) : item);

const options = { strict: false, validateSchema: false, logger: false, inlineRefs: false, code: { optimize: false } };
const ajv = addFormats(new Ajv(options)).removeKeyword("nullable");
for (const [name, schema] of Object.entries(description.components.schemas)) {
  ajv.addSchema(JSON.parse(JSON.stringify(schema).replaceAll("#/components/schemas/", "")), name);
}
const compiled = new Map();
function mismatch(schema, value) {
  const text = JSON.stringify(schema).replaceAll("#/components/schemas/", "");
  if (!compiled.has(text)) compiled.set(text, ajv.compile(JSON.parse(text)));
  const validate = compiled.get(text);
  return validate(value) ? [] : [ajv.errorsText(validate.errors.slice(0, 4))];
}

function findOperation(method, path) {
  const matches = [];
  for (const [template, item] of Object.entries(description.paths)) {
    const operation = item[method.toLowerCase()];
    if (!operation) continue;
    const parameters = (operation.parameters ?? []).map(resolve);
    const segment = (_, name) => {
      const parameter = parameters.find((it) => it.name === name);
      if (parameter?.schema?.type === "integer") return "\\d+";
      return parameter?.["x-multi-segment"] ? ".+" : "[^/]+";
    };
    if (new RegExp(`^${template.replace(/\{([^}]+)\}/g, segment)}$`).test(path)) matches.push({ template, operation, parameters });
  }
  return matches.sort((a, b) => b.template.split("/").length - a.template.split("/").length)[0];
}

function faultsOf({ method, path, query, body, status, reply, is_fault }) {
  const found = findOperation(method, path);
  if (!found) return ["there is no such operation"];
  const { operation, parameters } = found;
  const faults = operation.deprecated ? ["the operation is deprecated"] : [];
  for (const [name, text] of Object.entries(query)) {
    const schema = resolve(parameters.find((it) => it.in === "query" && it.name === name)?.schema);
    if (!schema) faults.push(`unknown parameter ${name}`);
    else faults.push(...mismatch(schema, schema.type === "integer" ? Number(text) : text));
  }
  const asked = operation.requestBody?.content["application/json"].schema;
  if (asked) faults.push(...mismatch(asked, body));
  const known = (asked?.anyOf?.[1] ?? asked)?.properties ?? {};
  faults.push(...Object.keys(body ?? {}).filter((name) => !(name in known)).map((name) => `unknown field ${name}`));

  // Any route can answer 304, a rate limit or a 5xx, though the description lists those only for some.
  if (status === 304) return faults;
  const response = resolve(operation.responses[status]);
  if (!response && !is_fault) return [...faults, `the status ${status} is not described`];
  const schema = response ? response.content?.["application/json"]?.schema : { $ref: "#/components/schemas/basic-error" };
  return schema ? [...faults, ...mismatch(schema, reply)] : faults;
}

const distinct = [...new Set(exchanges.map((exchange) => JSON.stringify(exchange)))].map((text) => JSON.parse(text));
const faults = distinct.flatMap((it) => faultsOf(it).map((fault) => `${it.method} ${it.path} ${it.status}: ${fault}`));
console.log([...new Set(faults), `${distinct.length} exchanges checked`].join("\n"));
process.exit(faults.length ? 1 : 0);
