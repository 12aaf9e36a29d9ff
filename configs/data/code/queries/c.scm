;;; definitions
(function_definition declarator: (_) @name) @definition.function
(struct_specifier name: (_) @name body: (_)) @definition.class
(union_specifier name: (_) @name body: (_)) @definition.class
(enum_specifier name: (_) @name body: (_)) @definition.class
(type_definition declarator: (_) @name) @definition.type
(preproc_def name: (_) @name) @definition.constant
(preproc_function_def name: (_) @name) @definition.function
(field_declaration declarator: (function_declarator declarator: (field_identifier) @name)) @definition.prototype
(field_declaration declarator: (_) @name) @definition.field
(enumerator name: (_) @name) @definition.member
(declaration declarator: [(function_declarator) (_ (function_declarator)) (_ (_ (function_declarator)))] @name) @definition.prototype
(translation_unit (declaration declarator: (init_declarator) @name) @definition.constant)

;;; imports
(preproc_include path: [(string_literal) (system_lib_string)] @module) @import

;;; strings
(string_literal) @string
