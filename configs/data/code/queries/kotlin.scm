;;; definitions
(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.class
(function_declaration name: (_) @name) @definition.function
(type_alias type: (_) @name) @definition.type
(class_parameter ["val" "var"] . (identifier) @name) @definition.field
(class_body (property_declaration (variable_declaration . (identifier) @name)) @definition.field)
(source_file (property_declaration (variable_declaration . (identifier) @name)) @definition.constant)
(enum_entry (identifier) @name) @definition.member

;;; bases
(delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base) (explicit_delegation (user_type) @base)])

;;; imports
((import (qualified_identifier) @path (identifier)? @alias) @import (#set! separator ".") (#not-match? @import "\\*"))
(import (qualified_identifier) @module "*" @all) @import

;;; strings
(string_literal) @string
