;;; definitions
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.class
(trait_declaration name: (_) @name) @definition.class
(enum_declaration name: (_) @name) @definition.class
(namespace_definition name: (_) @name) @definition.namespace
(function_definition name: (_) @name) @definition.function
(method_declaration name: (_) @name) @definition.function
(const_element . (name) @name) @definition.constant
(property_declaration (property_element name: (_) @name)) @definition.field
(property_promotion_parameter name: (_) @name) @definition.attribute
(enum_case name: (_) @name) @definition.member

;;; bases
(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)

;;; imports
((namespace_use_clause . [(name) (qualified_name)] @path alias: (name)? @alias) (#set! separator "\\"))
(namespace_use_declaration (namespace_name) @prefix) @group
(namespace_use_declaration) @statement
([
  (require_expression [(_ . (string_content) @module .) (_ (_ . (string_content) @module .) .)])
  (require_once_expression [(_ . (string_content) @module .) (_ (_ . (string_content) @module .) .)])
  (include_expression [(_ . (string_content) @module .) (_ (_ . (string_content) @module .) .)])
  (include_once_expression [(_ . (string_content) @module .) (_ (_ . (string_content) @module .) .)])] @import
  (#set! prefix "./"))

;;; strings
[(string) (encapsed_string)] @string
