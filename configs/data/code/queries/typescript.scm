;;; definitions
(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.type
(type_alias_declaration name: (_) @name) @definition.type
(enum_declaration name: (_) @name) @definition.type
(enum_body [(property_identifier) @name @definition.member (enum_assignment name: (_) @name) @definition.member])
(internal_module name: (_) @name) @definition.namespace
(module name: (identifier) @name) @definition.namespace
(function_signature name: (_) @name) @definition.function
(method_signature name: (property_identifier) @name) @definition.function
(abstract_method_signature name: (_) @name) @definition.function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.function
(public_field_definition name: (_) @name) @definition.field
(property_signature name: (property_identifier) @name) @definition.field
(required_parameter (accessibility_modifier) pattern: (identifier) @name) @definition.attribute
(ambient_declaration (lexical_declaration (variable_declarator name: (identifier) @name) @definition.constant))
(as_expression (object (pair key: (property_identifier) @name) @definition.field))

;;; bases
(extends_clause value: [(identifier) (member_expression)] @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)

;;; imports
(import_statement (import_require_clause (identifier) @alias source: (string (string_fragment) @module))) @import
