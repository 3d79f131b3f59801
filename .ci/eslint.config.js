// Run from the repository's root, as `make lint` does.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-var": "error",
      "no-throw-literal": "error",
      // Text from a user or a page must never become code.
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
    },
  },
  { files: ["internal/**/*.js"], rules: { "prefer-const": "error" } },
  {
    // These are joined into one function, so a file's top-level names belong to
    // all of them. tsc sees the whole set, and reports names that are missing.
    files: ["browser/**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-redeclare": ["error", { builtinGlobals: false }],
    },
  },
];
