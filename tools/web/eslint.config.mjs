import js from "@eslint/js";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  // Undefined names are left to the type checker, which knows the browser's.
  { files: ["**/web/*/*.js"], rules: { "no-undef": "off" } },
  {
    files: ["**/jobs/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { Buffer: false, process: false } },
  },
];
