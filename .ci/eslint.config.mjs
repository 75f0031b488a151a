const RULES = [
  "eqeqeq", "no-cond-assign", "no-const-assign", "no-dupe-keys", "no-eval", "no-redeclare", "no-self-compare",
  "no-undef", "no-unreachable", "no-unused-vars", "no-var", "prefer-const", "use-isnan", "valid-typeof",
];
const declareGlobals = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "readonly"]));

export default [
  {
    languageOptions: {
      globals: declareGlobals(
        "addEventListener document DOMPoint getComputedStyle history innerHeight innerWidth location matchMedia Option scrollBy URLSearchParams",
      ),
    },
    rules: Object.fromEntries(RULES.map((rule) => [rule, "error"])),
  },
  // The page's scripts share one scope; each lists what it uses and defines in `global` and `exported` comments.
  { files: ["scenarios/**"], languageOptions: { sourceType: "script" } },
  { files: ["tests/**"], languageOptions: { globals: declareGlobals("process") } },
];
