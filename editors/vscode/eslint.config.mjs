import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            "Identifier[name=/^(isTrusted|supportHtml|supportThemeIcons)$/]:not(MemberExpression[object.property.name='workspace'] > *)",
          message: "Text from the model or a test is never trusted.",
        },
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/innerHTML|outerHTML/i]",
          message: "Only markdown.tsx turns text into HTML.",
        },
      ],
    },
  },
];
