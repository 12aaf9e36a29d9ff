;;; definitions
(class_declaration name: (_) @name) @definition.class
(class name: (_) @name) @definition.class
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(function_expression name: (_) @name) @definition.function
(generator_function name: (_) @name) @definition.function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @definition.function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression)]) @definition.function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.function
; A function that is wrapped, as hooks and components are.
((variable_declarator name: (identifier) @name value: (call_expression function: (_) @_wrapper)) @definition.function
  (#match? @_wrapper "(^|\\.)(useCallback|forwardRef|memo|debounce|throttle)$"))
(program (lexical_declaration (variable_declarator name: (identifier) @name) @definition.constant))
(program (variable_declaration (variable_declarator name: (identifier) @name) @definition.constant))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name) @definition.constant))
(variable_declarator value: (object (pair key: (property_identifier) @name) @definition.field))
(assignment_expression left: (member_expression object: (this) property: (_) @name)) @definition.attribute
(export_statement value: (object) @scope)

;;; imports
(import_statement source: (string (string_fragment) @module)) @import
(import_statement (import_clause (identifier) @name) source: (string (string_fragment) @module)) @import
(import_statement
  (import_clause (namespace_import (identifier) @alias))
  source: (string (string_fragment) @module)) @import
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @name alias: (_)? @alias)))
  source: (string (string_fragment) @module)) @import
(export_statement
  (export_clause (export_specifier name: (_) @name alias: (_)? @alias))
  source: (string (string_fragment) @module)) @import
(export_statement "*" @all source: (string (string_fragment) @module)) @import
(export_statement (namespace_export (identifier) @alias) source: (string (string_fragment) @module)) @import
((call_expression function: (_) @_loader arguments: (arguments . (string (string_fragment) @module))) @import
  (#any-of? @_loader "require" "import"))
((variable_declarator
  name: [
    (identifier) @alias
    (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern key: (_) @name value: (_) @alias)])]
  value: [
    (call_expression function: (_) @_loader arguments: (arguments . (string (string_fragment) @module)))
    (await_expression
      (call_expression function: (_) @_loader arguments: (arguments . (string (string_fragment) @module))))]) @import
  (#any-of? @_loader "require" "import"))
; A component that is loaded when it is first shown is imported under its variable's name.
(variable_declarator
  name: (identifier) @name
  value: [
    (arrow_function body: (call_expression function: (import) arguments: (arguments (string (string_fragment) @module))))
    (call_expression arguments: (arguments (arrow_function
      body: (call_expression function: (import) arguments: (arguments (string (string_fragment) @module))))))]) @import

;;; exports
(export_statement (export_clause (export_specifier name: (_) @name alias: (_)? @alias)) !source)
(export_statement "default" @alias [(identifier) @name (_ name: (_) @name)])
; CommonJS. What is assigned to `module.exports` itself has the name "exports".
((assignment_expression
  left: (member_expression) @_target
  right: (object (pair key: (property_identifier) @alias value: (identifier) @name)))
  (#eq? @_target "module.exports"))
((assignment_expression left: (member_expression property: (_) @alias) @_target right: (identifier) @name)
  (#match? @_target "^(module[.]exports$|(module[.])?exports[.][^.]+$)"))

;;; strings
[(string) (template_string)] @string
