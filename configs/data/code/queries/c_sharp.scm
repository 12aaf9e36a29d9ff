;;; definitions
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(enum_declaration name: (_) @name) @definition.class
(delegate_declaration name: (_) @name) @definition.type
(namespace_declaration name: (_) @name) @definition.namespace
(method_declaration name: (_) @name) @definition.function
(constructor_declaration name: (_) @name) @definition.function
(local_function_statement name: (_) @name) @definition.function
(property_declaration name: (_) @name) @definition.field
(event_declaration name: (_) @name) @definition.field
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(record_declaration (parameter_list (parameter name: (_) @name) @definition.field))
(enum_member_declaration name: (_) @name) @definition.member

;;; bases
(base_list [(identifier) (generic_name) (qualified_name)] @base)

;;; imports
(using_directive !name [(identifier) (qualified_name)] @module) @import
(using_directive name: (_) @alias "=" (_) @module) @import

;;; strings
(string_literal) @string
