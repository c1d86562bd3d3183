# Greets whoever is named.
greet() {
    echo "Hello"
}

greet "$1"
