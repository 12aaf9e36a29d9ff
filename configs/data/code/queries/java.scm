;;; definitions
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.class
(enum_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(annotation_type_declaration name: (_) @name) @definition.class
(method_declaration name: (_) @name) @definition.function
(constructor_declaration name: (_) @name) @definition.function
(annotation_type_element_declaration name: (_) @name) @definition.function
(field_declaration declarator: (variable_declarator name: (_) @name)) @definition.field
(constant_declaration declarator: (variable_declarator name: (_) @name)) @definition.constant
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @definition.field))
(enum_constant name: (_) @name) @definition.member

;;; bases
(superclass (_) @base)
(type_list (_) @base)

;;; imports
((import_declaration (scoped_identifier) @path . ";") @import (#set! separator "."))
(import_declaration (scoped_identifier) @module (asterisk) @all) @import

;;; strings
(string_literal) @string
