import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "prefer-const": "error" } },
  {
    files: ["adapters/node/*.js", "examples/tickets/*.js", "templates/adapters/node/*.js", "tests/adapters/*.js"],
    languageOptions: { globals: globals.node },
  },
  {
    files: ["reports/js/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: "A report's text must never be parsed as markup.",
        },
        {
          selector: "ImportDeclaration[specifiers.length=0], ImportDefaultSpecifier, ImportNamespaceSpecifier",
          message: "The modules are joined into one script, so only named imports work.",
        },
      ],
    },
  },
];
