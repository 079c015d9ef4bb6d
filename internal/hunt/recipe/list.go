package recipe

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNoRecipe says that a folder has none.
var ErrNoRecipe = errors.New("there is no recipe")

// List returns the recipes that some files and folders hold, each once, and notes
// on what it has passed over. A file that is named always counts as a recipe, and so
// does one in a folder that may be a damaged recipe: reading it will say what is wrong.
func List(paths []string) (files, notes []string, err error) {
	seen := map[string]bool{}
	for _, path := range paths {
		found := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			var passedOver []string
			if found, passedOver, err = listFolder(path, paths); err != nil {
				return nil, nil, err
			}
			notes = append(notes, passedOver...)
		}
		for _, file := range found {
			if !seen[absolute(file)] {
				seen[absolute(file)] = true
				files = append(files, file)
			}
		}
	}
	return files, notes, nil
}

// listFolder stays out of subfolders. In after-verify, for one, are failures that
// nobody has chosen to guard against.
func listFolder(folder string, named []string) (files, notes []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		isNamed := slices.ContainsFunc(named, func(other string) bool { return absolute(other) == absolute(path) })
		switch {
		case entry.IsDir() && !isNamed && holdsRecipes(path):
			notes = append(notes, fmt.Sprintf("The recipes in %s were not run. To run them, name that folder too.", path))
		case !isJSONFile(path):
		case isOtherJSON(path):
			notes = append(notes, path+" is not a recipe, and was passed over.")
		default:
			files = append(files, path)
		}
	}
	if files == nil {
		return nil, nil, fmt.Errorf("%w in the folder %s; subfolders are not searched", ErrNoRecipe, folder)
	}
	return files, notes, nil
}

func holdsRecipes(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(folder, entry.Name())
		return isJSONFile(path) && !isOtherJSON(path)
	})
}

// isJSONFile takes a broken link for one, so that it is reported.
func isJSONFile(path string) bool {
	if !strings.EqualFold(filepath.Ext(path), ".json") || strings.HasPrefix(filepath.Base(path), ".") {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

// isOtherJSON reports whether a file is sound JSON, and not meant as a recipe.
func isOtherJSON(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var value any
	if json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&value) != nil {
		return false
	}
	fields, _ := value.(map[string]any)
	isResult := fields["runs"] != nil // what replay and verify print names a test too
	return isResult || fields["package"] == nil && fields["test"] == nil
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
