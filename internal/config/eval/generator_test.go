package eval_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// grammar holds the forms of each kind of expression, separated by " | ". <K> stands for an expression of
// the kind K: String, Number, Bool, List, Map or Any. The forms of the lower-case kinds end the recursion.
var grammar = map[string]string{
	"s": `"a" | "b" | "" | "1" | "true" | "a,b" | "É é" | "01" | "/[ab]/" | tostring(null) | terraform_data.u.input.s | terraform_data.u.id |
		terraform_data.m["a"].id | terraform_data.m["b"].id`,
	"n": `0 | 1 | 2 | 3 | (-1) | 1.5 | 1e20 | tonumber(null) | terraform_data.u.input.n`,
	"b": `true | false | true | false | tobool(null) | terraform_data.u.input.b`,
	"l": `[] | ["a", "b"] | [1, 2] | ["a", 1] | tolist(["b", "a"]) | toset(["b", "a"]) | [["a"], []] | [{ a = 1 }, { a = "x" }] | [null] | range(0) |
		tolist([{ a = 1 }]) | slice(tolist([{ a = 1, b = "x" }]), 0, 0) | (true ? null : tolist(["a"])) | terraform_data.u.input.l | terraform_data.l[*].id`,
	"m": `{} | { a = 1, b = 2 } | { a = "x", c = true } | tomap({ a = "x" }) | tomap({ b = 1 }) | { a = { b = 1 } } | { a = ["x"], b = ["x", "y"] } |
		{ a = null } | (true ? null : { a = 1 }) | (true ? null : tomap({ a = 1 })) | terraform_data.u.input.m | { for k, r in terraform_data.m : k => r.id }`,
	"a": `<s> | <s> | <n> | <b> | <l> | <m> | null | {}.missing | terraform_data.u.input.missing`,
	"A": `<S> | <N> | <B> | <L> | <M> | (<L>)[<n>] | (<M>)[<s>] | (<M>).a | (<B> ? <A> : <A>) | try(<A>, <A>) |
		lookup(<M>, <s>, <A>) | lookup(<M>, <s>) |
		element(<L>, <N>) | one(<L>) | coalesce(<A>, <A>) | "${<A>}" | jsondecode(<J>) | yamldecode(<Y>) | yamldecode(yamlencode(<A>)) | [<A>, <A>][<n>] |
		{ a = <A>, b = <A> }.a | templatefile(<T>, <M>) | templatefile(<T>, { a = <A>, b = <A> })`,
	"S": `"${<S>}-${<A>}" | "%{if <B>}a%{else}${<S>}%{endif}" | "%{for v in <L>}${v},%{endfor}" | upper(<S>) | lower(<S>) | title(<S>) | chomp(<S>) |
		trimspace(<S>) | strrev(<S>) | trim(<S>, <S>) | trimprefix(<S>, <S>) | trimsuffix(<S>, <S>) | substr(<S>, <n>, <n>) | indent(1, <S>) |
		replace(<S>, <S>, <S>) | join(<S>, <L>) | format(<F>, <A>) | jsonencode(<A>) | yamlencode(<A>) | tostring(<A>) | basename(<S>) | dirname(<S>) |
		base64encode(<S>) | base64decode(<S>) | base64decode(base64encode(<S>)) | urlencode(<S>) | md5(<S>) | sha1(<S>) | sha256(<S>) | sha512(<S>) |
		base64sha256(<S>) | base64sha512(<S>) | regex("[a-z]", <S>) | cidrhost(<C>, <N>) | cidrsubnet(<C>, <N>, <N>) | cidrnetmask(<C>) | file(<P>) |
		(<B> ? <S> : <S>) | coalesce(<S>, <S>) | try(<S>, <S>)`,
	"N": `(<N> + <N>) | (<N> - <N>) | (<N> * <N>) | (<N> / <N>) | (<N> % <N>) | (-<N>) | abs(<N>) | ceil(<N>) | floor(<N>) | signum(<N>) | pow(<N>, 2) |
		max(<N>, <N>) | min(<L>...) | sum(<L>) | parseint(<S>, 16) | tonumber(<A>) | length(<L>) | length(<M>) | length(<S>) | index(<L>, <A>) | (<B> ? <N> : <N>)`,
	"B": `(<B> && <B>) | (<B> || <B>) | (!<B>) | (<A> == <A>) | (<A> != null) | (<L> == <L>) | (<N> >= <N>) | can(<A>) | contains(<L>, <A>) | tobool(<A>) |
		alltrue([<B>, <B>]) | anytrue(<L>) | startswith(<S>, <S>) | endswith(<S>, <S>) | strcontains(<S>, <S>) | fileexists(<P>)`,
	"L": `[<A>, <A>] | [<S>, <S>] | [<M>, <M>] | [<A>] | tolist(<L>) | toset(<L>) | concat(<L>, <L>) | flatten([<L>, <A>]) | flatten(<L>) | keys(<M>) |
		values(<M>) | distinct(<L>) | compact(<L>) | reverse(<L>) | sort(<L>) | slice(<L>, 0, <n>) | chunklist(<L>, <n>) | coalescelist(<L>, <L>) |
		setunion(<L>, <L>) | setintersection(<L>, <L>) | setsubtract(<L>, <L>) | setproduct(<L>, <L>) | split(<S>, <S>) | regexall("[a-z]", <S>) |
		formatlist(<F>, <A>) | range(<N>) | csvdecode("a,b\n1,${<S>}") | cidrsubnets(<C>, <n>, <n>) | <A>[*] | <L>[*].a | (<L>.*.b) | [for v in <L> : <V>] |
		[for k, v in <M> : <V> if <B>] | [for k, v in <L> : v if v != <a>] | [for i, v in <L> : [for j, v in <L> : <W>]] | (<B> ? <L> : <L>) |
		(<b> ? <L> : []) | fileset(<D>, "<G>")`,
	"M": `{ a = <A>, b = <A> } | { a = <S>, b = <S> } | { a = <M>, b = <M> } | { (<S>) = <A>, a = <A> } | tomap(<M>) | merge(<M>, <M>) | merge(<M>, <A>) |
		merge(<L>...) | zipmap(<L>, <L>) | zipmap(["b", "a"], <L>) | transpose(<M>) | { for k, v in <M> : k => <V> } | { for k, v in <L> : v => k... } |
		{ for k, v in <L> : <V> => v if <B> } | (<B> ? <M> : <M>) | (<b> ? <M> : {})`,

	// These keep the elements of a collection apart, though some are unknown.
	"E": `terraform_data.u.id | terraform_data.m["a"].id | terraform_data.u.input.n | terraform_data.u.input.n | terraform_data.u.input.l | 1 | "a" | null |
		{ a = terraform_data.m["b"].id, b = <e> } | { a = terraform_data.u.input.n, b = <e> } | [terraform_data.u.id, <e>]`,
	"e": `1 | 1 | 2 | "a" | null | tostring(null) | [] | ["a"]`,
	"q": `[<E>, <E>] | [<E>] | [<E>, <E>] | terraform_data.l[*].id | tolist([1]) | tolist([terraform_data.u.id]) | []`,
	"o": `{ a = <E>, b = <E> } | { a = <E> } | { a = <E>, c = <E> } | { for k, r in terraform_data.m : k => { a = r.id, b = <e> } } | tomap({ a = 1 }) | {}`,
	"Q": `tolist(<Q>) | (true ? <Q> : []) | (false ? <Q> : <Q>) | concat(<Q>, <Q>) | flatten([<Q>, <Q>]) | values(<O>) | keys(<O>) | setproduct(<Q>, <Q>) |
		(<Q>[*].a) | (<Q>[*]) | [for v in <Q> : [v]] | [<R>] | (true ? [1] : [<R>, {}.a]) | <U>`,
	"O": `tomap(<O>) | (true ? <O> : {}) | (false ? <O> : <O>) | merge(<O>, <O>) | merge(<O>, null) | zipmap(["a", "b"], <Q>) | { for k, v in <O> : k => v } |
		{ for v in <U> : v.b => <V> if <b> }`,
	"U": `toset([<u>, <u>]) | toset([<u>, <u>, <u>]) | [for v in toset([<u>, <u>]) : v] | flatten([for v in toset([<u>, <u>]) : [v, <u>]])`,
	"u": `{ a = terraform_data.u.id, b = "a" } | { a = terraform_data.u.id, b = "b" } | { a = terraform_data.m["a"].id, b = <s> } | { a = "x", b = <e> }`,
	"R": `<Q>[0] | <O>.a | <O>.b | <O>.a.b | element(<Q>, 3) | lookup(<O>, "a", <e>) | lookup(<O>, "z", <e>) | length(<Q>) | (true ? <e> : <R>) | (<R> == null) | toset(<Q>)`,
	"r": `<E>`,

	"V": `v | v | [v] | "x${v}" | { a = v, b = <a> } | v.a | <A>`,
	"W": `i | j | v`,
	"F": `"%s" | "%v" | "%d" | "%#v" | "%q" | "%5.1f" | "%t" | "%[1]v%[1]v" | "%x" | "none"`,
	"C": `"10.0.0.0/8" | "10.1.2.3/30" | "010.0.0.0/8" | "fd00::/56" | "0.0.0.0/0" | "255.255.255.0/24" | "::ffff:10.0.0.0/104" | "10.0.0.0"`,
	"J": `"{\"a\": 1, \"a\": 2}" | "{\"a\": 1, \"a\": \"x\"}" | "[1, null, {}]" | "1 2" | "1e3" | "null" | "" | "{\"a\": [" | jsonencode(<A>)`,
	"Y": `"a: &a {p: 1}\nb: &b {p: 2, q: 2}\nc:\n  <y>\n  <y>" | "a: <z>" | "[<z>, <z>]" | "<z>: 1" | "<z>" | "" | "a: 1\n---\nb: 2" | "a: 1\na: 2"`,
	"y": `<<: *a | <<: *b | <<: [*a, *b] | <<: {r: 1} | p: 3 | '<<': *a | r: << | !!merge x: *a | <<: 1 | <<: *c | s: *a`,
	"z": `1 | 010 | 0o7 | 0x1F | 1_000 | 0b11 | +1 | 1e3 | .5 | yes | No | ~ | 2001-01-01 | 1:30 | !!str 1 | !!binary YQ== | !x 1 | << | '<<' | a`,
	"P": `"d/a.txt" | "d/none" | "d" | "d/link.txt" | "d/a.txt/" | "d/a.txt/x" | "./d/s/../a.txt" | "e/broken" | "d/binary"`,
	"T": `"t/plain" | "t/whole" | "t/branch" | "t/nested" | "t/broken" | "t/none"`,
	"D": `"d" | "d" | "d/s" | "e" | "e/link" | "none" | "d/a.txt" | "d/"`,
	"G": `<g> | <g> | <g>/<g> | **/<g> | <g>/<g>/<g>`,
	"g": `* | * | ** | *.txt | s | t | a.txt | ?.* | {a,b}.txt | {s,t} | *.{txt,y{a,}ml} | {a.txt,s/b.txt} | {,a}*.txt | [ab].txt | **.txt | . | .. | .* | {a,a}* | link`,
}

var (
	formSeparator = regexp.MustCompile(`\s\|\s+`)
	placeholder   = regexp.MustCompile(`<[A-Za-z]>`)
	forms         = func() map[string][]string {
		split := map[string][]string{}
		for kind, text := range grammar {
			split[kind] = formSeparator.Split(text, -1)
		}
		return split
	}()
)

// generator makes the same choices for the same seed, but for the one at the place twist.
type generator struct {
	random         *rand.Rand
	choices, twist int
}

func newGenerator(seed, number uint64, twist int) *generator {
	return &generator{random: rand.New(rand.NewPCG(seed, number)), twist: twist}
}

func (g *generator) choose(n int) int {
	chosen := int(g.random.Uint32())
	if g.choices++; g.choices == g.twist {
		chosen++
	}
	return chosen % n
}

func (g *generator) oneOf(options ...string) string { return options[g.choose(len(options))] }

func (g *generator) expression(kind string, depth int) string {
	if strings.Contains("SNBLMA", kind) {
		if g.choose(16) == 0 { // an operand of the wrong kind
			kind = "A"
		}
		if depth <= 0 {
			kind = strings.ToLower(kind)
		}
	}
	if strings.Contains("QOR", kind) && depth <= 0 {
		kind = strings.ToLower(kind)
	}
	return placeholder.ReplaceAllStringFunc(g.oneOf(forms[kind]...), func(inner string) string {
		if kind == "A" && strings.Contains("<S><N><B>", inner) {
			return g.expression(inner[1:2], depth)
		}
		return g.expression(inner[1:2], depth-1-g.choose(2))
	})
}

func (g *generator) anyExpression() string {
	return g.expression(g.oneOf("A", "A", "S", "N", "B", "L", "L", "M", "M", "Q", "O", "R", "R"), 1+g.choose(3))
}

// typed returns a type, and a function that gives values which mostly convert to it.
func (g *generator) typed(depth int, constant bool) (string, func() string) {
	orNull := func(value func() string) func() string {
		return func() string {
			if g.choose(10) == 0 {
				return "null"
			}
			return value()
		}
	}
	if depth == 0 {
		ty := g.oneOf("string", "string", "number", "bool", "any")
		values := map[string][]string{
			"string": {`"a"`, `1`, `true`, `terraform_data.u.id`}, "number": {`1`, `"02"`, `terraform_data.u.input.n`},
			"bool": {`true`, `"false"`, `terraform_data.u.input.b`}, "any": {`"a"`, `1`, `2`, `terraform_data.m["a"].id`},
		}[ty]
		if constant {
			values = values[:len(values)-1]
		}
		return ty, orNull(func() string { return g.oneOf(values...) })
	}
	first, a := g.typed(g.choose(depth), constant)
	second, b := g.typed(g.choose(depth), true)
	switch kind := g.oneOf("list", "set", "map", "map", "tuple", "object", "object", "object"); kind {
	case "list", "set":
		return kind + "(" + first + ")", orNull(func() string { return g.oneOf("[]", "["+a()+"]", "["+a()+", "+a()+"]") })
	case "map":
		return "map(" + first + ")", orNull(func() string { return g.oneOf("{}", "{ a = "+a()+" }", "{ a = "+a()+", b = "+a()+" }") })
	case "tuple":
		return fmt.Sprintf("tuple([%s, %s])", first, second), orNull(func() string { return "[" + a() + ", " + b() + "]" })
	}
	optional := g.oneOf("optional("+second+")", "optional("+second+", "+b()+")", "optional("+second+", "+b()+")")
	return fmt.Sprintf("object({ a = %s, b = %s })", first, optional), orNull(func() string {
		return "{ a = " + a() + g.oneOf("", ", b = "+b(), ", c = 1") + " }"
	})
}
